package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	linkPattern       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	inlineCodePattern = regexp.MustCompile("`[^`\n]*`")
	// anchorPunctuation matches the characters that GitHub omits from a heading's anchor.
	anchorPunctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// listDocPages returns the paths of the README, the changelog, the guide for hosts and the pages in docs/.
func listDocPages(t *testing.T) (pages []string) {
	for _, glob := range []string{"README.md", "CHANGELOG.md", "runtime/tools/guide.md", "docs/*.md", "docs/*/*.md"} {
		matches, err := filepath.Glob(filepath.Join(repoRoot, glob))
		requireNoError(t, err)
		if matches == nil {
			t.Fatalf("no page matches %s", glob)
		}
		pages = append(pages, matches...)
	}
	return pages
}

// readProse returns the Markdown file at path without its code blocks.
func readProse(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	requireNoError(t, err)
	return codeBlockPattern.ReplaceAllString(string(text), "")
}

// listAnchors returns the anchor of each heading in the Markdown file at path.
func listAnchors(t *testing.T, path string) (anchors []string) {
	for _, heading := range headingPattern.FindAllStringSubmatch(readProse(t, path), -1) {
		anchor := anchorPunctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(anchor, " ", "-"))
	}
	return anchors
}

func TestDocs_RelativeLinksResolve(t *testing.T) {
	t.Parallel()
	for _, page := range listDocPages(t) {
		prose := inlineCodePattern.ReplaceAllString(readProse(t, page), "")
		for _, match := range linkPattern.FindAllStringSubmatch(prose, -1) {
			link := match[1]
			if strings.Contains(link, "://") {
				continue
			}
			path, anchor, hasAnchor := strings.Cut(link, "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if !pathExists(target) {
				t.Errorf("%s: link %s: %s does not exist", page, link, target)
			} else if hasAnchor && !slices.Contains(listAnchors(t, target), anchor) {
				t.Errorf("%s: link %s: %s has no heading with that anchor", page, link, target)
			}
		}
	}
}

// The architecture page names packages, files and tests, which a rename would make outdated.
func TestArchitecturePage_NamesExistingCode(t *testing.T) {
	t.Parallel()
	var testSources strings.Builder
	requireNoError(t, filepath.WalkDir(repoRoot, func(path string, entry os.DirEntry, err error) error {
		if err == nil && path != repoRoot && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		testSources.Write(source)
		return err
	}))
	sourcePathPattern := regexp.MustCompile(`^(builtins|cmd|lanes|presets|runtime|testdata)/\S*$`)
	for _, span := range inlineCodePattern.FindAllString(readProse(t, filepath.Join(repoRoot, "docs", "internals", "architecture.md")), -1) {
		name, exists := strings.Trim(span, "`"), true
		switch {
		case strings.HasPrefix(name, "Test"):
			exists = strings.Contains(testSources.String(), "func "+name+"(")
		case strings.HasSuffix(name, ".txtar"):
			exists = pathExists(filepath.Join(repoRoot, "testdata", "scripts", name))
		case sourcePathPattern.MatchString(name):
			exists = pathExists(filepath.Join(repoRoot, name))
		}
		if !exists {
			t.Errorf("architecture.md names %s, which does not exist", name)
		}
	}
}
