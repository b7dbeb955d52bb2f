package prompt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Vocabulary is what must be known of a tokenizer to make up tokens for it.
type Vocabulary struct {
	Size    int   // with added tokens
	Special []int // ids that a prompt must not contain
}

func (v Vocabulary) span() int { return max(1, v.Size-2*margin) }

func (v Vocabulary) draws(id int) bool { return id >= margin && id < margin+v.span() }

// Validate reports a vocabulary that leaves too few ids to tell one block from another.
func (v Vocabulary) Validate() error {
	usable := v.span()
	for _, id := range slices.Compact(slices.Sorted(slices.Values(v.Special))) {
		if v.draws(id) {
			usable--
		}
	}
	switch {
	case v.Size > math.MaxInt32:
		return fmt.Errorf("a vocabulary of %d ids is over the limit of %d", v.Size, math.MaxInt32)
	case usable < 2:
		return fmt.Errorf("a vocabulary of %d ids is too small: prompts avoid the first and last %d ids and the special ones, "+
			"and need at least two others", v.Size, margin)
	}
	return nil
}

// LoadVocabulary reads the tokenizer in a folder, or that of a model in the Hugging Face cache. It downloads nothing.
func LoadVocabulary(name string) (Vocabulary, error) {
	dir, err := findTokenizer(name)
	if err != nil {
		return Vocabulary{}, err
	}
	t := tokenizer{dir: dir, ids: map[string]int{}}
	if err := t.readTokens(); err != nil {
		return Vocabulary{}, err
	}
	special, err := t.readSpecial()
	return Vocabulary{Size: len(t.ids), Special: special}, err
}

func findTokenizer(name string) (string, error) {
	if info, err := os.Stat(name); err == nil {
		if !info.IsDir() {
			return filepath.Dir(name), nil
		}
		return name, nil
	}
	repo := filepath.Join(hubCache(), "models--"+strings.ReplaceAll(name, "/", "--"))
	if commit, err := os.ReadFile(filepath.Join(repo, "refs", "main")); err == nil {
		return filepath.Join(repo, "snapshots", string(bytes.TrimSpace(commit))), nil
	}
	if snapshots, _ := os.ReadDir(filepath.Join(repo, "snapshots")); len(snapshots) == 1 {
		return filepath.Join(repo, "snapshots", snapshots[0].Name()), nil
	}
	return "", fmt.Errorf("the tokenizer %q is neither a folder nor a model in the Hugging Face cache (%s); "+
		"download it first, or give --vocab-size", name, hubCache())
}

func hubCache() string {
	home, _ := os.UserHomeDir() // without one, nothing is found
	caches := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	hfHome := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(caches, "huggingface"))
	return cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(hfHome, "hub"))
}

// tokenizer gathers a tokenizer's tokens from the files that the transformers library saves.
type tokenizer struct {
	dir     string
	ids     map[string]int
	flagged []int // added tokens that are marked special
}

type addedToken struct {
	ID      int
	Content string
	Special bool
}

// read decodes one of the folder's JSON files, and reports whether it is there.
func (t *tokenizer) read(name string, into any) (bool, error) {
	path := filepath.Join(t.dir, name)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if bytes.HasPrefix(text, []byte("version https://git-lfs")) {
		return false, fmt.Errorf("%s is a Git LFS pointer; run `git lfs pull` in its repository", path)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), into); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return true, nil
}

func (t *tokenizer) readTokens() error {
	var file struct {
		Added []addedToken `json:"added_tokens"`
		Model struct{ Vocab json.RawMessage }
	}
	found, err := t.read("tokenizer.json", &file)
	if !found && err == nil {
		_, err = t.read("vocab.json", &file.Model.Vocab)
	}
	if err != nil {
		return err
	}
	var scored [][]any // a Unigram model lists [token, score]
	if json.Unmarshal(file.Model.Vocab, &scored) == nil {
		for id, entry := range scored {
			if len(entry) > 0 {
				t.ids[fmt.Sprint(entry[0])] = id
			}
		}
	} else if json.Unmarshal(file.Model.Vocab, &t.ids) != nil {
		clear(t.ids)
	}
	if len(t.ids) == 0 {
		return fmt.Errorf("%s has no tokenizer.json or vocab.json that lists a vocabulary; give --vocab-size instead", t.dir)
	}
	var added map[string]int
	_, err = t.read("added_tokens.json", &added)
	maps.Copy(t.ids, added)
	for _, token := range file.Added {
		t.add(token)
	}
	return err
}

func (t *tokenizer) add(token addedToken) {
	t.ids[token.Content] = token.ID
	if token.Special {
		t.flagged = append(t.flagged, token.ID)
	}
}

// readSpecial returns all_special_ids: the tokens that the configuration gives a role, such as eos_token.
// Old models leave the roles to their Python class; for those it returns the tokens that are marked special.
func (t *tokenizer) readSpecial() ([]int, error) {
	var config struct {
		Added map[int]addedToken `json:"added_tokens_decoder"`
	}
	var roles map[string]any
	_, err1 := t.read("tokenizer_config.json", &config)
	_, err2 := t.read("special_tokens_map.json", &roles)
	_, err3 := t.read("tokenizer_config.json", &roles)
	for id, token := range config.Added {
		token.ID = id
		t.add(token)
	}
	var special []int
	for role, value := range roles {
		if strings.HasSuffix(role, "_token") || strings.HasSuffix(role, "_special_tokens") {
			special = t.appendNamed(special, value)
		}
	}
	if len(special) == 0 {
		special = t.flagged
	}
	slices.Sort(special)
	return slices.Compact(special), cmp.Or(err1, err2, err3)
}

// appendNamed appends the ids of a token given as text or as an object, or of a list or map of those.
func (t *tokenizer) appendNamed(ids []int, value any) []int {
	switch v := value.(type) {
	case string:
		if id, known := t.ids[v]; known {
			ids = append(ids, id)
		}
	case []any:
		for _, item := range v {
			ids = t.appendNamed(ids, item)
		}
	case map[string]any:
		if content, isToken := v["content"]; isToken {
			return t.appendNamed(ids, content)
		}
		return t.appendNamed(ids, slices.Collect(maps.Values(v)))
	}
	return ids
}
