package store

// WithFrameWork spaces keyframes closely, so that a small recording has many frames.
func (o Options) WithFrameWork(work int) Options {
	o.frameWork = work
	return o
}
