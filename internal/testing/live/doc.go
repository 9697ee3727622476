// Package live takes one small object through its life on a user's own account.
// Its test needs the build tag live and FLEETPOOL_TESTACC: see `make testacc`.
package live
