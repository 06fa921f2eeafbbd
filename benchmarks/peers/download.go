package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// downloadCommand is the floor of a cache's sync: fetch every page of a list and keep nothing.
func downloadCommand(flags *flag.FlagSet) runFunc {
	path := flags.String("path", "/api/v1/pods", "path of the collection, without a query")
	return func(ctx context.Context, config *rest.Config) error {
		c, err := newBareClient(config, 1)
		if err != nil {
			return err
		}
		// A cache is connected before its clock starts, so this is too.
		var page bytes.Buffer
		if err := fetch(ctx, c, "/version", &page); err != nil {
			return err
		}
		if !awaitStart(harnessLines(ctx)) {
			return nil
		}
		total := 0
		for query := "?limit=500"; ; {
			if err := fetch(ctx, c, *path+query, &page); err != nil {
				return err
			}
			total += page.Len()
			token, err := continueToken(page.Bytes())
			if err != nil {
				return fmt.Errorf("%s: %w", *path, err)
			}
			if token == "" {
				fmt.Println("synced", total)
				return nil
			}
			query = "?limit=500&continue=" + url.QueryEscape(token)
		}
	}
}

func fetch(ctx context.Context, c *bareClient, path string, into *bytes.Buffer) error {
	body, err := c.get(ctx, path)
	if err != nil {
		return err
	}
	defer body.Close()
	into.Reset()
	_, err = into.ReadFrom(body)
	return err
}

// continueToken reads only the list's own metadata. That comes before the items for a built-in
// kind, and last for a custom one, whose keys are sorted.
func continueToken(page []byte) (string, error) {
	key := []byte(`"metadata":`)
	head, _, isList := bytes.Cut(page, []byte(`"items":`))
	at := bytes.Index(head, key)
	if at < 0 {
		at = bytes.LastIndex(page, key)
	}
	if !isList || at < 0 {
		return "", errors.New("the answer is not a list")
	}
	var metadata metav1.ListMeta
	err := json.NewDecoder(bytes.NewReader(page[at+len(key):])).Decode(&metadata)
	return metadata.Continue, err
}
