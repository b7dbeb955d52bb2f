//go:build vllm

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// prometheusServer is a real Prometheus on loopback, with the example configuration and shorter intervals.
type prometheusServer struct {
	*recordRun
	url string
}

// startPrometheus returns at once. The server scrapes the recorder until the test ends.
func startPrometheus(r *recordRun) prometheusServer {
	address := fmt.Sprint("127.0.0.1:", lab.FreePort(r))
	changes := strings.NewReplacer("127.0.0.1:9570", r.metricsAddress(), "15s", "500ms")
	for _, name := range []string{"prometheus.yml", "alerts.yml"} {
		if err := os.WriteFile(r.path(name), []byte(changes.Replace(readText(r.T, prometheusFolder+name))), 0o666); err != nil {
			r.Fatal(err)
		}
	}
	var log strings.Builder
	cmd := exec.Command("prometheus", "--config.file", r.path("prometheus.yml"), "--storage.tsdb.path", r.path("tsdb"), "--web.listen-address", address)
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if r.Failed() {
			r.Log("Prometheus said:\n", &log)
		}
	})
	return prometheusServer{r, "http://" + address + "/api/v1/"}
}

// get decodes the data of a reply from the HTTP API.
func (p prometheusServer) get(path string, data any) error {
	reply, err := http.Get(p.url + path)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	body := struct {
		Data  any
		Error string
	}{Data: data}
	if err := json.NewDecoder(reply.Body).Decode(&body); err != nil || reply.StatusCode == http.StatusOK {
		return err
	}
	return fmt.Errorf("%s: %s", reply.Status, body.Error)
}

func (p prometheusServer) tryQuery(query string, at time.Time) (model.Vector, error) {
	var data struct{ Result model.Vector }
	err := p.get("query?"+url.Values{"query": {query}, "time": {at.UTC().Format(time.RFC3339Nano)}}.Encode(), &data)
	return data.Result, err
}

func (p prometheusServer) query(query string, at time.Time) model.Vector {
	p.Helper()
	result, err := p.tryQuery(query, at)
	if err != nil {
		p.Fatalf("%s: %v", query, err)
	}
	return result
}

// awaitResult returns the first moment found at which a query has a result. The server may still be starting.
func (p prometheusServer) awaitResult(query string) (at time.Time) {
	p.Helper()
	p.await("Prometheus to have "+query, func() bool {
		at = time.Now()
		result, err := p.tryQuery(query, at)
		return err == nil && len(result) > 0
	})
	return at
}
