package scheduler

import "sync"

// request is one call of a script, being put together.
type request struct {
	script *script
	// args is the whole command; its first slots are filled in when it is sent.
	args []any
	// blobs are stored first, with an expiry that the script removes.
	blobs []blob
	// sender numbers the request. If nil, one is borrowed for it.
	sender *sender
	// draining requests store their blobs even when memory is full.
	draining bool
	// hasty requests do not wait for replicas, though their script is durable.
	hasty bool

	weight, bytes, blobBytes int
}

type blob struct {
	key  string
	body []byte
}

// commandSlots are EVALSHA, the script, the number of keys, two keys, the sender and its number.
const commandSlots = 7

func newRequest(script *script, args ...string) *request {
	r := &request{script: script, args: make([]any, commandSlots, commandSlots+len(args)+16)}
	r.add(args...)
	return r
}

func (r *request) add(args ...string) {
	for _, arg := range args {
		r.args = append(r.args, arg)
		r.bytes += len(arg)
	}
}

func (r *request) addBytes(arg []byte) {
	r.args = append(r.args, arg)
	r.bytes += len(arg)
}

// append adds arguments that were put together apart, with their part's blobs.
func (r *request) append(args []any, part *request) {
	r.args, r.blobs, r.blobBytes = append(r.args, args...), append(r.blobs, part.blobs...), r.blobBytes+part.blobBytes
}

// addList adds what takeList() reads.
func (r *request) addList(items []string) {
	r.add(itoa(len(items)))
	r.add(items...)
}

// reserve adds an argument whose value is known later, and returns its setter.
func (r *request) reserve() func(int) {
	at := len(r.args)
	r.args = append(r.args, nil)
	return func(n int) { r.args[at] = n }
}

// addBlob returns the name under which a large body will be stored.
func (r *request) addBlob(body []byte) string {
	name := randomName() + randomName() + "." + itoa(len(body))
	r.blobs = append(r.blobs, blob{key: "blob:" + name, body: body})
	r.blobBytes += len(body)
	return name
}

// full reports that more would make the script, or its round trip, too long.
func (r *request) full() bool {
	return r.weight >= maxBatchJobs || r.bytes >= maxBatchBytes || r.blobBytes >= 4*MaxPayload
}

// sender is a name under which requests go out one at a time, counting up. Redis
// keeps a receipt for the last, and so knows one that is sent again.
type sender struct {
	name string
	sent int64
}

// senders are reused, so that there are only as many receipts as concurrent requests.
type senders struct {
	mu   sync.Mutex
	idle []*sender
}

func (p *senders) borrow() *sender {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return &sender{name: randomName() + randomName()}
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return last
}

func (p *senders) giveBack(s *sender) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}
