package attr

import "slices"

// InOrderOf returns the server's items in the order of the user's, matched by
// key, so that a server that sorts a list causes no diff. The rest come last.
func InOrderOf[T any, K comparable](server, user []T, key func(T) K) []T {
	waiting := map[K][]int{}
	for i, item := range server {
		waiting[key(item)] = append(waiting[key(item)], i)
	}
	ordered := slices.Grow([]T(nil), len(server))
	taken := make([]bool, len(server))
	for _, item := range user {
		if queue := waiting[key(item)]; len(queue) > 0 {
			ordered, taken[queue[0]] = append(ordered, server[queue[0]]), true
			waiting[key(item)] = queue[1:]
		}
	}
	for i, item := range server {
		if !taken[i] {
			ordered = append(ordered, item)
		}
	}
	return ordered
}
