package client

// IsRefresh reports whether an answer may be as old as [Recent] allows.
func (f Freshness) IsRefresh() bool { return f.span >= refreshAge }
