name: falsify
description: Show whether a pull request's tests notice its change, with a comment, annotations and a page to browse.
branding:
  icon: check-circle
  color: red

inputs:
  command:
    description: "`prove`, or `check` for the declared mutants."
    default: prove
  args:
    description: Further arguments for the command, one a line. No shell reads them.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  artifact-name:
    description: The name of the artifact with the reports, in which `{command}` is the command. Empty for no artifact.
    default: falsify-{command}
  token:
    description: The token with which to comment on the pull request. Empty for no comment.
    default: ${{ github.token }}

outputs:
  folder:
    description: The folder that holds falsify.json, falsify.md, falsify.html and any falsify.patch. Empty if the run made no receipt.
    value: ${{ steps.run.outputs.folder }}

# Inputs reach the scripts only as variables, so that nothing in them is ever run.
runs:
  using: composite
  steps:
    - name: Install falsify apart from the project
      shell: bash
      run: |
        if [ ! -x "$RUNNER_TEMP/falsify-env/bin/falsify" ]; then
          python3 -m venv "$RUNNER_TEMP/falsify-env"
          "$RUNNER_TEMP/falsify-env/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        fi

    - name: Fetch the base, and the history that leads to it
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE_BRANCH: ${{ github.base_ref || github.event.repository.default_branch }}
        BASE_COMMIT: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
      run: |
        has() { git rev-parse --quiet --verify "$1^{commit}" >/dev/null; }
        options=(--quiet --no-tags)
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          options+=(--unshallow)
        elif has "refs/remotes/origin/$BASE_BRANCH" && has "${BASE_COMMIT:-HEAD}"; then
          exit 0
        fi
        git fetch "${options[@]}" origin '+refs/heads/*:refs/remotes/origin/*' ||
          echo "::warning title=falsify::The base could not be fetched. Give the checkout step fetch-depth: 0."

    - name: Run falsify
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FALSIFY_COMMAND: ${{ inputs.command }}
        FALSIFY_ARGS: ${{ inputs.args }}
        FALSIFY_ARTIFACT: ${{ inputs.artifact-name }}
      run: |
        case "$FALSIFY_COMMAND" in
          prove | check) words=("$FALSIFY_COMMAND" --format json) ;;
          *) echo "::error title=falsify::The input named command must be prove or check." && exit 2 ;;
        esac
        while IFS= read -r word; do
          if [ -n "$word" ]; then words+=("$word"); fi
        done <<<"$FALSIFY_ARGS"
        artifact=${FALSIFY_ARTIFACT//"{command}"/$FALSIFY_COMMAND}
        unset FALSIFY_COMMAND FALSIFY_ARGS FALSIFY_ARTIFACT

        # With no environment of its own, the project was installed into the Python on PATH, so its tests run there.
        if [ -z "${VIRTUAL_ENV:-}${CONDA_PREFIX:-}" ] && [ ! -d .venv ]; then
          VIRTUAL_ENV=$(python3 -c 'import sys; print(sys.prefix)')
          export VIRTUAL_ENV
        fi

        falsify=$RUNNER_TEMP/falsify-env/bin/falsify
        folder=$(mktemp -d "$RUNNER_TEMP/falsify-report.XXXXXX")
        status=0
        "$falsify" "${words[@]}" >"$folder/falsify.json" || status=$?
        # If this run made no receipt, one in reports/ is from another run.
        if [ -s "$folder/falsify.json" ]; then
          # `report` exits as the run did. Any other status is an error of its own.
          report() { "$falsify" report --format "$1" || [ $? = "$status" ]; }
          report github
          report markdown >"$folder/falsify.md"
          report html >"$folder/falsify.html"
          if [ -f reports/falsify.patch ]; then cp reports/falsify.patch "$folder"; fi
          printf '%s\n' "folder=$folder" "artifact=${artifact//$'\n'/}" >>"$GITHUB_OUTPUT"
        fi
        exit "$status"

    # A step of its own, so that the project's tests do not have the token in their environment.
    - name: Keep the comment up to date
      if: ${{ !cancelled() && steps.run.outputs.folder && inputs.token }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.command }} ${{ inputs.working-directory }} ${{ inputs.artifact-name }}
      run: |
        "$RUNNER_TEMP/falsify-env/bin/falsify" report --comment "$NAME" ||
          echo "::notice title=falsify::There is no comment, so see the job's summary for the table."

    - name: Upload the reports
      if: ${{ !cancelled() && steps.run.outputs.artifact }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.run.outputs.artifact }}
        path: ${{ steps.run.outputs.folder }}
