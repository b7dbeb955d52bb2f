// Package browsertests drives bin/kvreel's viewer in real browsers. It is a module of its own, so that the browser
// driver stays out of kvreel's dependencies.
package browsertests
