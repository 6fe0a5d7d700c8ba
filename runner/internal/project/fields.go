package project

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
)

// payload is a trigger's payload: a string as it is, or a table as JSON.
type payload string

// fieldCache holds the result of fieldsOf for each type.
var fieldCache sync.Map

// fieldsOf maps the keys that a struct accepts, embedded structs included, to
// the indices of their fields.
func fieldsOf[T any]() map[string][]int {
	structType := reflect.TypeFor[T]()
	if cached, ok := fieldCache.Load(structType); ok {
		return cached.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(structType) {
		if key := field.Tag.Get("toml"); key != "" {
			fields[key] = field.Index
		}
	}
	fieldCache.Store(structType, fields)
	return fields
}

// setField stores a TOML value in the field that key names. A table of strings
// is laid over what the field holds; any other value replaces it.
func setField[T any](into *T, key string, value any) error {
	switch field := reflect.ValueOf(into).Elem().FieldByIndex(fieldsOf[T]()[key]).Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		var text string
		if err := set(&text, value, "a string with a unit, such as \"30s\", \"128MiB\" or \"100/s\""); err != nil {
			return err
		}
		return field.UnmarshalText([]byte(text))
	case *string:
		return set(field, value, "a string in quotes")
	case *bool:
		return set(field, value, "true or false, without quotes")
	case *int:
		return setInt(field, value)
	case **int:
		*field = new(int)
		return setInt(*field, value)
	case *[]string:
		return setList(field, value)
	case *map[string]string:
		return mergeStrings(field, value)
	case *payload:
		return setPayload(field, value)
	default:
		panic(fmt.Sprintf("project: no way to read a %T", field))
	}
}

func set[T any](field *T, value any, want string) error {
	typed, ok := value.(T)
	if !ok {
		return errors.New("it must be " + want)
	}
	*field = typed
	return nil
}

func setInt(field *int, value any) error {
	var number int64
	err := set(&number, value, "a whole number, without quotes")
	*field = int(number)
	return err
}

func setList(field *[]string, value any) error {
	const want = `a list of strings, such as ["a", "b"]`
	var items []any
	if err := set(&items, value, want); err != nil {
		return err
	}
	*field = make([]string, len(items))
	for i, item := range items {
		if err := set(&(*field)[i], item, want); err != nil {
			return err
		}
	}
	return nil
}

func mergeStrings(field *map[string]string, value any) error {
	var entries map[string]any
	if err := set(&entries, value, `a table, such as { NAME = "value" }`); err != nil {
		return err
	}
	merged := map[string]string{}
	maps.Copy(merged, *field)
	for _, name := range sortedKeys(entries) {
		text, ok := entries[name].(string)
		if !ok {
			return fmt.Errorf("the value of %s must be a string in quotes", name)
		}
		merged[name] = text
	}
	*field = merged
	return nil
}

func setPayload(field *payload, value any) error {
	switch value := value.(type) {
	case string:
		*field = payload(value)
	case map[string]any, []any:
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return fmt.Errorf("it cannot be sent as JSON: %w", err)
		}
		*field = payload(bytes.TrimSpace(text.Bytes()))
	default:
		return errors.New("it must be a string, or a table or list to send as JSON")
	}
	return nil
}
