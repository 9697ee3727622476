# NAMESPACE/NAME
terraform import fleetpool_claudie_input_manifest.prod claudie/prod
