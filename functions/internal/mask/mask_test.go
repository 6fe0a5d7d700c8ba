package mask

import "testing"

func TestApply(t *testing.T) {
	secrets := New(map[string]string{
		"A": "abcdef", "B": "defghi", "PADDED": " p<a s/s\n", "EMPTY": "", "FILE": "{\n  \"key\": \"0123456789\"\n}",
	})
	for _, c := range []struct {
		text, want string
		cut        bool
	}{
		{"nothing {here}", "nothing {here}", false},
		{"abcdef, then abcdef.", "***, then ***.", false},
		{"overlap: abcdefghi!", "overlap: ***!", false},
		{`p<a s/s p\u003ca s/s p%3Ca+s%2Fs p%3Ca%20s%2Fs`, "*** *** *** ***", false},
		{`  "key": "0123456789"`, "  ***", false},
		{"ends abcd", "ends abcd", false},
		{"ends abcd", "ends ***", true},
	} {
		if got := secrets.Apply(c.text, c.cut); got != c.want {
			t.Errorf("Apply(%q, %v) = %q, want %q", c.text, c.cut, got, c.want)
		}
	}
}
