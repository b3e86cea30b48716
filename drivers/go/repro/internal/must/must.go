// Package must ends a reproduction whose set-up has failed.
package must

import (
	"log"
	"os"
)

// Do ends the program on an error.
func Do(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Get is Do for a call with a result.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}

// Server is the one argument.
func Server() []string {
	if len(os.Args) != 2 {
		log.Fatal("give the HOST:PORT of a server that holds nothing of value")
	}
	return os.Args[1:]
}
