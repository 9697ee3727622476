package sim

// Checks is the name of the system that answers health checks.
const Checks = "checks"

// Faults on health checks strike Count answers. With a Name, they strike only while machines of that name are in service.
const (
	// Unhealthy makes the URL answer 503, and the metric errors 100.
	Unhealthy Kind = "unhealthy"
	// NoData makes every query give no series.
	NoData Kind = "no_data"
)

var checkKinds = []Kind{Unhealthy, NoData}

// StrikesAnswer is asked for each answer of a health check. InService tells whether machines of a name are.
func (s *Server) StrikesAnswer(kind Kind, inService func(name string) bool) bool {
	_, struck := s.take(func(f *activeFault) bool { return f.Kind == kind && (f.Name == "" || inService(f.Name)) })
	return struck
}
