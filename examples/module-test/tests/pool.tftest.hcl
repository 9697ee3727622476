# A mock makes up an ID unless it is given one, and the simulator takes only the seed's.
mock_provider "aws" {
  mock_resource "aws_security_group" {
    defaults = { id = "sg-77" }
  }
}

run "builds" {
  assert {
    condition     = fleetpool_rosa_hcp_machine_pool.web.status[0].current_replicas == 3
    error_message = "The pool does not have its nodes."
  }
}
