//go:build http

package main

import (
	"net/http"

	_ "github.com/wasmrunner/wasm-runner/sdk/sdkhttp"
)

func init() {
	get = func(url string) error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
}
