# Copy to .github/workflows/. It expects a remote backend in the configuration,
# and the provider's zip for linux_amd64 under providers/ in the repository.
# Give the environment "production" required reviewers: they approve the plan on
# the run's summary page, and that very plan is applied.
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
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write
    env:
      FLEETPOOL_FORECAST_FILE: ${{ github.workspace }}/forecast.jsonl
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
          echo "$folder" >>"$GITHUB_PATH"
      - run: terraform init
      - name: Plan
        run: exec terraform plan -lock=false -out=saved.plan
      # Exit code 3 is a blocker, which fails the job once it has been posted.
      # Indented, the plan is a code block.
      - name: Write the report
        run: |
          "terraform-provider-fleetpool_v$FLEETPOOL_VERSION" forecast --markdown "$FLEETPOOL_FORECAST_FILE" >report.md || [ $? -eq 3 ]
          printf '\n### Plan\n\n' >>report.md
          terraform show -no-color saved.plan | sed 's/^/    /' >>report.md
          cat report.md >>"$GITHUB_STEP_SUMMARY"
      - name: Post it
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        # A comment holds 65,536 characters, so whole lines are left off its end.
        run: |
          {
            echo "The [run's summary]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID) has all of a long report."
            echo
            awk '(size += length + 1) < 60000' report.md
          } | gh pr comment "$NUMBER" --body-file -
      - name: Fail on a blocker
        run: |
          "terraform-provider-fleetpool_v$FLEETPOOL_VERSION" forecast "$FLEETPOOL_FORECAST_FILE"
      # A saved plan holds the state's secrets, and whoever can read the repository can download an artifact.
      - name: Encrypt the plan
        if: github.event_name == 'push'
        env:
          PLAN_PASSPHRASE: ${{ secrets.PLAN_PASSPHRASE }}
        run: gpg --batch --passphrase-fd 0 --symmetric saved.plan <<<"${PLAN_PASSPHRASE:?set this secret}"
      - uses: actions/upload-artifact@v4
        if: github.event_name == 'push'
        with:
          name: plan
          path: saved.plan.gpg
          overwrite: true
          retention-days: 7

  # After a failure the saved plan is stale, so choose "Re-run all jobs".
  apply:
    if: github.event_name == 'push'
    needs: plan
    environment: production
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
      - uses: actions/download-artifact@v4
        with:
          name: plan
      - name: Decrypt the plan
        env:
          PLAN_PASSPHRASE: ${{ secrets.PLAN_PASSPHRASE }}
        run: gpg --batch --passphrase-fd 0 --output saved.plan --decrypt saved.plan.gpg <<<"$PLAN_PASSPHRASE"
      - name: Apply
        env:
          FLEETPOOL_PROGRESS_FILE: ${{ runner.temp }}/fleetpool-progress
        # tail shows what each resource is waiting for, and ends with Terraform.
        run: |
          touch "$FLEETPOOL_PROGRESS_FILE"
          tail -f --pid=$$ "$FLEETPOOL_PROGRESS_FILE" &
          exec terraform apply -lock-timeout=10m saved.plan
