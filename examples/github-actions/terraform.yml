# Copy to .github/workflows/. It expects a remote backend in the configuration,
# and the provider's zip for linux_amd64 under providers/ in the repository.
name: terraform

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# Never cancel an apply for a newer one.
concurrency:
  group: terraform-${{ github.ref }}
  cancel-in-progress: false

env:
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"
  FLEETPOOL_VERSION: 0.3.0
  TMC_ENDPOINT: ${{ vars.TMC_ENDPOINT }}
  OIDC_ISSUER: ${{ vars.OIDC_ISSUER }}
  TMC_SM_USERNAME: ${{ secrets.TMC_SM_USERNAME }}
  TMC_SM_PASSWORD: ${{ secrets.TMC_SM_PASSWORD }}

jobs:
  terraform:
    runs-on: ubuntu-latest
    # Longer than any timeouts block, so that the provider ends a wait first.
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper would stand between a cancel and Terraform.
          terraform_wrapper: false
      - name: Install the provider
        run: |
          folder="$HOME/.terraform.d/plugins/terraform.local/fleetpool/fleetpool/$FLEETPOOL_VERSION/linux_amd64"
          mkdir -p "$folder"
          unzip -q "providers/terraform-provider-fleetpool_${FLEETPOOL_VERSION}_linux_amd64.zip" -d "$folder"
      - run: terraform init
      - name: Plan
        if: github.event_name == 'pull_request'
        run: exec terraform plan -lock=false
      - name: Apply
        if: github.event_name == 'push'
        env:
          FLEETPOOL_PROGRESS_FILE: ${{ runner.temp }}/fleetpool-progress
        # tail shows what each resource is waiting for, and ends with Terraform.
        run: |
          touch "$FLEETPOOL_PROGRESS_FILE"
          tail -f --pid=$$ "$FLEETPOOL_PROGRESS_FILE" &
          exec terraform apply -auto-approve -lock-timeout=10m
