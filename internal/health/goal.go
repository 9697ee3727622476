package health

// Goal says which health ends the wait of a create or an update. The zero value asks for [Ready].
type Goal struct {
	// NoWait asks for no health at all: it is enough that a read shows the write.
	NoWait bool
	// Tolerated is a state that the object was in before an update which needs no new nodes.
	Tolerated State
	// ExternallyScaled says that someone else owns the size, so that too few nodes are at worst Degraded.
	ExternallyScaled bool
}

// Met reports whether a read that shows the write ends the wait.
func (g Goal) Met(h Health) bool {
	if g.ExternallyScaled {
		h = h.AtWorstDegraded()
	}
	switch {
	case g.NoWait, h.State == Ready:
		return true
	case g.Tolerated == Working:
		return h.State == Working || h.State == Degraded
	default:
		return g.Tolerated == Degraded && h.State == Degraded
	}
}
