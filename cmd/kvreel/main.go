// Kvreel records what an LLM engine's scheduler and KV cache did, and plays it back in a browser.
package main

import "os"

func main() {
	os.Exit(run(os.Args[1:]))
}
