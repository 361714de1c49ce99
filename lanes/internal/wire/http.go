package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"cli-bridge/lanes"
)

const (
	// metadataTimeout is ample for a small document from a server that is running.
	metadataTimeout = 5 * time.Second
	// minRetryDelay spaces the requests to a server whose stated delay has already passed.
	minRetryDelay = time.Second
)

// Endpoint is a URL on a lane's HTTP server.
type Endpoint struct {
	Spec   *lanes.Spec // classifies the server's errors
	URL    string
	APIKey string // sent as a bearer token, unless empty
	// DisableKeepAlive uses a new connection for each request. A busy server may reset an
	// idle connection just as a POST arrives, and a POST cannot be repeated.
	DisableKeepAlive bool
}

// NewEndpoint returns the endpoint at path under baseURL, with the lane's API key.
func NewEndpoint(lane *lanes.Lane, baseURL, path string) Endpoint {
	joined, _ := url.JoinPath(baseURL, path) // Fetch reports an invalid URL
	return Endpoint{Spec: &lane.Spec, URL: cmp.Or(joined, baseURL), APIKey: os.Getenv(lane.KeyEnv)}
}

// Fetch sends body in a POST request, or a GET request if body is nil. It calls onLine,
// which may be nil, for each line of a successful response.
func (e Endpoint) Fetch(ctx context.Context, body Object, onLine func([]byte)) *lanes.Failure {
	if body == nil {
		return e.sendRequest(ctx, http.MethodGet, "", onLine)
	}
	return e.sendRequest(ctx, http.MethodPost, Encode(body), onLine)
}

// FetchWithRetries is Fetch, repeated after each rate limit whose stated reset is within timeout.
func (e Endpoint) FetchWithRetries(ctx context.Context, timeout time.Duration, body Object, onLine func([]byte)) *lanes.Failure {
	deadline := time.Now().Add(timeout)
	for {
		failure := e.Fetch(ctx, body, onLine)
		if failure == nil || failure.ResetAt.IsZero() {
			return failure
		}
		delay := max(minRetryDelay, time.Until(failure.ResetAt))
		if delay > time.Until(deadline) {
			return failure
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return failure
		}
	}
}

// Delete sends a DELETE request.
func (e Endpoint) Delete(ctx context.Context) *lanes.Failure {
	return e.sendRequest(ctx, http.MethodDelete, "", nil)
}

// FetchDocument is Fetch for a response that is one JSON document.
func FetchDocument[Document any](ctx context.Context, endpoint Endpoint, body Object) (Document, *lanes.Failure) {
	var response []byte
	failure := endpoint.Fetch(ctx, body, func(line []byte) { response = append(response, line...) })
	return Decode[Document](response), failure
}

// FetchMetadata is FetchDocument with a timeout of a few seconds.
func FetchMetadata[Document any](ctx context.Context, endpoint Endpoint, body Object) (Document, *lanes.Failure) {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	return FetchDocument[Document](ctx, endpoint, body)
}

func (e Endpoint) sendRequest(ctx context.Context, method, body string, onLine func([]byte)) *lanes.Failure {
	request, err := http.NewRequestWithContext(ctx, method, e.URL, strings.NewReader(body))
	if err != nil {
		return &lanes.Failure{Kind: lanes.Missing, Message: `the lane's "url" is invalid: ` + err.Error()}
	}
	request.Close = e.DisableKeepAlive
	request.Header.Set("Content-Type", "application/json")
	if e.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	response, err := http.DefaultClient.Do(request)
	if errors.Is(err, errConnectionRefused) {
		return &lanes.Failure{Kind: lanes.Missing, Message: fmt.Sprintf("cannot connect to %s: connection refused; start the model server", request.URL.Host)}
	}
	if err != nil {
		return &lanes.Failure{Kind: lanes.Failed, Message: err.Error()}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNoContent {
		return e.classifyResponse(response)
	}
	if onLine == nil {
		onLine = func([]byte) {}
	}
	lines := &LineWriter{OnLine: onLine}
	if _, err := io.Copy(lines, response.Body); err != nil {
		return &lanes.Failure{Kind: lanes.Failed, Message: "cannot read the server's response: " + err.Error()}
	}
	lines.Flush()
	return nil
}

func (e Endpoint) classifyResponse(response *http.Response) *lanes.Failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	failure := e.Spec.Classify(lanes.VendorError{Status: response.StatusCode, Message: fmt.Sprintf("HTTP %d: %s", response.StatusCode, body)})
	if failure.Kind == lanes.Limit {
		failure.ResetAt = cmp.Or(lanes.ParseRetryAfter(response.Header, time.Now()), failure.ResetAt)
	}
	if response.StatusCode == http.StatusNotFound {
		failure.Kind = lanes.Missing
	}
	return failure
}
