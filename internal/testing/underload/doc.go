// Package underload has the tests that run the provider against a real Kubernetes control
// plane, with pods on the simulator's machines and only the permissions that the docs give.
package underload
