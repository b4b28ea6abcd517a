package document

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tierwise/tierwise/internal/format/limit"
)

// A jsonReader fills a document from JSON. A scalar is recorded by its place in the source, not copied.
type jsonReader struct {
	doc     *Document
	decoder *jsontext.Decoder
	// line is that of the last token, and lineEnd is where that line ends in the source.
	line, lineEnd int
	// values counts those that have been read.
	values int
}

// CheckLimits refuses JSON that Parse would find too large, and keeps none of it. Other faults are
// left for whatever decodes the text.
func CheckLimits(path, text string) error {
	err := parseJSON(&Document{path: path, source: text, discard: true})
	if _, past := errors.AsType[limitError](err); past {
		return err
	}
	return nil
}

func parseJSON(doc *Document) error {
	// Repeated keys are reported later, with both lines. Half a surrogate pair becomes U+FFFD.
	decoder := jsontext.NewDecoder(strings.NewReader(doc.source),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	r := jsonReader{doc: doc, decoder: decoder, lineEnd: -1}
	if err := r.value("", 0); err != nil {
		return r.explain(err)
	}
	rest := strings.TrimLeft(doc.source[decoder.InputOffset():], " \t\r\n")
	if rest != "" {
		r.moveTo(len(doc.source) - len(rest))
		return doc.syntaxError(r.line, "not valid JSON: more follows here after the last value; check the brackets")
	}
	return nil
}

// explain gives an error of the decoder its line, and a cure where one is known.
func (r *jsonReader) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	r.moveTo(int(syntax.ByteOffset))
	cause := syntax.Err.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the file ends in the middle of a value; it may have been cut short"
	case strings.Contains(cause, "escape sequence"):
		cause += `; write a backslash as \\`
	}
	return r.doc.syntaxError(r.line, "not valid JSON: "+cause)
}

// moveTo counts the lines up to an offset, since the decoder knows only offsets.
func (r *jsonReader) moveTo(offset int) {
	for r.lineEnd < min(offset, len(r.doc.source)) {
		line, _, _ := strings.Cut(r.doc.source[r.lineEnd+1:], "\n")
		r.line++
		r.lineEnd += 1 + len(line)
	}
}

// value reads the value of a key, which is given as it is written, or for "" an item of a list.
func (r *jsonReader) value(key string, depth int) error {
	r.values++
	if r.values > limit.Values {
		return r.doc.pastLimit(r.line, tooManyValues)
	}
	switch r.decoder.PeekKind() {
	case '{':
		return r.container(Map, '}', key, depth)
	case '[':
		return r.container(List, ']', key, depth)
	}
	_, err := r.scalar()
	return err
}

// scalar reads a key or a plain value, and returns it as it is written.
func (r *jsonReader) scalar() (string, error) {
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(r.decoder.InputOffset())
	start := end - len(raw)
	written := r.doc.source[start:end]
	r.moveTo(start)
	switch {
	case r.doc.discard:
	case written == "null":
		r.doc.add(Null, r.line, 0, 0)
	case written[0] != '"':
		r.doc.add(Scalar, r.line, start, end)
	case strings.IndexByte(written, '\\') < 0:
		r.doc.add(Scalar, r.line, start+1, end-1)
	default:
		text, _ := jsontext.AppendUnquote(nil, written) // the decoder has checked the escapes
		r.doc.addText(r.line, string(text))
	}
	return written, nil
}

func (r *jsonReader) container(kind Kind, closer jsontext.Kind, ownKey string, depth int) error {
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	r.moveTo(int(r.decoder.InputOffset()))
	if depth >= maxDepth {
		return r.doc.pastLimit(r.line, tooDeep)
	}
	// No format lists its tasks deeper than WfFormat's workflow.specification.tasks.
	listsTasks := depth <= 3 && (ownKey == `"tasks"` || ownKey == `"jobs"`)
	self := r.doc.add(kind, r.line, 0, 0)
	entries := 0
	for ; r.decoder.PeekKind() != closer; entries++ {
		if listsTasks && entries == limit.Tasks {
			return r.doc.pastLimit(r.line, limit.ErrTasks.Error())
		}
		if err := r.entry(kind, depth+1); err != nil {
			return err
		}
	}
	r.doc.finish(self, entries)
	_, err := r.decoder.ReadToken()
	return err
}

// entry reads an item of a list, or a key of a map with its value.
func (r *jsonReader) entry(container Kind, depth int) error {
	if container == List {
		return r.value("", depth)
	}
	key, err := r.scalar()
	if err != nil {
		return err
	}
	return r.value(key, depth)
}
