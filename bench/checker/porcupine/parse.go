package main

import (
	"bytes"
	"strings"
	"unsafe"
)

// An entry's fields are slices of the file, so that reading allocates next to nothing.
type entry struct {
	process, kind, f, key, value string
}

// A scanner splits EDN and JSON alike. It trusts its input.
type scanner struct {
	text string
	at   int
}

var blank, delimiter [256]bool

func init() {
	for _, c := range " \t\r\n,:" {
		blank[c], delimiter[c] = true, true
	}
	for _, c := range "()[]{}\";" {
		delimiter[c] = true
	}
}

// peek skips to the next form and shows its first byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c == ';' {
			line, _, _ := strings.Cut(s.text[s.at:], "\n")
			s.at += len(line)
		} else if !blank[c] {
			return c
		}
	}
	return 0
}

func (s *scanner) more() bool {
	c := s.peek()
	return c != 0 && c != ']' && c != ')' && c != '}'
}

// form returns a word, the inside of a string, or the inside of a collection.
func (s *scanner) form() string {
	first := s.peek()
	start := s.at
	switch first {
	case '"':
		for {
			s.at += 1 + strings.IndexByte(s.text[s.at+1:], '"')
			if s.text[s.at-1] != '\\' {
				break
			}
		}
	case '[', '(', '{':
		for s.at++; s.more(); {
			s.form()
		}
	default:
		for s.at < len(s.text) && !delimiter[s.text[s.at]] {
			s.at++
		}
		return s.text[start:s.at]
	}
	s.at++
	return s.text[start+1 : s.at-1]
}

func eachEntry(file []byte, visit func(entry)) {
	s := scanner{text: unsafe.String(unsafe.SliceData(file), len(file))}
	if bytes.HasPrefix(file, []byte("INFO")) {
		for rest := s.text; rest != ""; {
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			if _, columns, found := strings.Cut(line, " - "); found {
				s := scanner{text: columns}
				visit(entry{process: s.form(), kind: s.form(), f: s.form(), value: s.form()})
			}
		}
		return
	}
	if s.peek() != '{' {
		s.at++
	}
	for ; s.more(); s.at++ {
		var e entry
		for s.at++; s.more(); {
			switch name, value := s.form(), s.form(); name {
			case "process":
				e.process = value
			case "type":
				e.kind = value
			case "f":
				e.f = value
			case "key":
				e.key = value
			case "value":
				e.value = value
			}
		}
		visit(e)
	}
}
