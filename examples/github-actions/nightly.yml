# Copy to .github/workflows/, beside terraform.yml. Each night it fails if a pool
# is degraded or down, or if the estate has drifted from the configuration.
name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Naming the shell turns on pipefail.
defaults:
  run:
    shell: bash

env:
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"
  FLEETPOOL_VERSION: 0.3.0
  TMC_ENDPOINT: ${{ vars.TMC_ENDPOINT }}
  OIDC_ISSUER: ${{ vars.OIDC_ISSUER }}
  TMC_SM_USERNAME: ${{ secrets.TMC_SM_USERNAME }}
  TMC_SM_PASSWORD: ${{ secrets.TMC_SM_PASSWORD }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper would hide the plan's exit code 2.
          terraform_wrapper: false
      - name: Install the provider
        run: |
          folder="$HOME/.terraform.d/plugins/terraform.local/fleetpool/fleetpool/$FLEETPOOL_VERSION/linux_amd64"
          mkdir -p "$folder"
          unzip -q "providers/terraform-provider-fleetpool_${FLEETPOOL_VERSION}_linux_amd64.zip" -d "$folder"
          echo "$folder" >>"$GITHUB_PATH"
      - run: terraform init
        id: init
      # Indented, the table is a code block on the run's summary page.
      - name: Health
        run: |
          "terraform-provider-fleetpool_v$FLEETPOOL_VERSION" status | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Drift
        if: ${{ !cancelled() && steps.init.outcome == 'success' }}
        run: exec terraform plan -lock=false -detailed-exitcode
