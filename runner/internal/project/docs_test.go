package project

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryKeyIsDocumentedUnderItsTable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, fields := range map[string]map[string][]int{
		"Top level": fieldsOf[Target](), "[worker]": fieldsOf[Worker](),
		"[functions.NAME]": fieldsOf[functionEntry](), "[cron.NAME]": fieldsOf[cronEntry](),
	} {
		_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		for key := range fields {
			if !regexp.MustCompile("(?m)^\\|[^|]*`" + key + "`").MatchString(section) {
				t.Errorf("docs/configuration.md has no row for %s under %s", key, heading)
			}
		}
	}
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(page, -1) {
		mustLoad(t, t.TempDir(), string(example[1]), "")
	}
}
