# Plans each merge request and comments on it. Include this file, and set two CI/CD variables:
#
#   PLANWARDEN_SOURCE  the clone URL of your copy of planwarden, without a login
#   PLANWARDEN_TOKEN   an access token with the scope api and the role Reporter; masked, not protected
#
# The engine gets the job's other variables. Any plan can read them, so use credentials that cannot write.

# GitLab checks only the merge request pipeline before a merge. Without these rules, that pipeline would contain only
# this job. The project's own jobs would run in a branch pipeline, and could no longer block a merge.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

planwarden:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    PLANWARDEN_REF: main # Pin a commit.
    PLANWARDEN_INSTALL: tofu # or terraform, terragrunt; empty to use what the image has
    PLANWARDEN_FAIL_ON: block
    PLANWARDEN_ARGS: ""
  before_script:
    - ': "${PLANWARDEN_SOURCE:?set this CI/CD variable to the clone URL of your copy of planwarden}"'
    - build=$(mktemp -d)
    - git -C "$build" init --quiet
    # A private copy on this GitLab is fetched with the job's token, which goes to no other site.
    - |
      git -C "$build" config "credential.$CI_SERVER_URL.helper" '!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
      [ -z "${CI_SERVER_TLS_CA_FILE:-}" ] || git -C "$build" config "http.$CI_SERVER_URL.sslCAInfo" "$CI_SERVER_TLS_CA_FILE"
    - git -C "$build" fetch --quiet --depth 1 "$PLANWARDEN_SOURCE" "$PLANWARDEN_REF"
    - git -C "$build" checkout --quiet FETCH_HEAD
    - make -C "$build" build
    - '"$build/scripts/tools.sh" $PLANWARDEN_INSTALL'
    - export PATH="$build/bin:$build/.tools/bin:$PATH"
  script:
    - planwarden ci --fail-on "$PLANWARDEN_FAIL_ON" $PLANWARDEN_ARGS
  artifacts:
    when: always
    expose_as: planwarden
    paths:
      - planwarden-summary.md
    reports:
      terraform: planwarden-terraform.json
