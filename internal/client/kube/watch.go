package kube

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// watchLimit is how long one request of a watch lasts. The server ends it then, and we do a little later if it has not.
const watchLimit = 5 * time.Minute

// Events is a [watch.Decoder] for the changes of one collection.
type Events struct {
	lines     *bufio.Scanner
	body      io.Closer
	cancel    context.CancelFunc
	newObject func() runtime.Object
}

// Watch asks once for the changes of a collection after a resource version.
func (c *Client) Watch(ctx context.Context, ref Ref, version string, newObject func() runtime.Object) (*Events, error) {
	query := url.Values{"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {version}, "timeoutSeconds": {strconv.Itoa(int(watchLimit.Seconds()))}}
	ctx, cancel := context.WithTimeout(ctx, watchLimit+10*time.Second)
	body, err := c.transport.Stream(ctx, c.server+ref.path()+"?"+query.Encode(), c.session)
	if err != nil {
		cancel()
		return nil, c.explainExpiry(err)
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, client.MaxReplyBytes)
	return &Events{lines: lines, body: body, cancel: cancel, newObject: newObject}, nil
}

// Decode waits for the next change.
func (e *Events) Decode() (watch.EventType, runtime.Object, error) {
	if !e.lines.Scan() {
		return "", nil, cmp.Or(e.lines.Err(), io.EOF)
	}
	var event metav1.WatchEvent
	if err := json.Unmarshal(e.lines.Bytes(), &event); err != nil {
		return "", nil, err
	}
	object := e.newObject()
	if event.Type == string(watch.Error) {
		object = &metav1.Status{}
	}
	return watch.EventType(event.Type), object, json.Unmarshal(event.Object.Raw, object)
}

// Close ends the request.
func (e *Events) Close() {
	e.cancel()
	_ = e.body.Close()
}
