# FLEET_ID, or FLEET_ID@REGION outside the provider's region
terraform import fleetpool_ec2_fleet.spot fleet-0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9
