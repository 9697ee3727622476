# The cluster's UUID. The provider must be logged in to its tenant.
terraform import fleetpool_pf9_cluster.edge c1a57e40-0000-4000-8000-000000000001
