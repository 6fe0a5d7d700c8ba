//go:build !race

package functions

const raceDetector = false
