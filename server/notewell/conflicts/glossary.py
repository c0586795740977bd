"""What developers' English words mean, as far as comparing two notes needs it."""

from __future__ import annotations

import re

from notewell.notes.words import stem, stems

# Each line names tools that do the same job, so that a project usually has one of them.
_RIVALS = """npm pnpm yarn bun
    pip poetry uv pipenv pdm conda hatch
    jest vitest mocha jasmine ava karma pytest unittest nose rspec minitest junit testng
    cypress playwright selenium puppeteer
    eslint biome oxlint tslint flake8 pylint ruff black prettier yapf
    mypy pyright pyre
    webpack vite rollup esbuild parcel turbopack rspack
    maven gradle bazel cmake meson sbt
    postgres mysql mariadb sqlite mongodb dynamodb oracle cassandra cockroachdb
    redis memcached valkey
    kafka rabbitmq sqs nats pulsar
    react vue svelte angular preact
    django flask fastapi rails fastify
    aws gcp azure heroku vercel netlify cloudflare
    docker podman
    terraform pulumi cloudformation opentofu
    jenkins circleci travis buildkite github-actions gitlab-ci teamcity
    celery dramatiq rq huey sidekiq resque bullmq
    alembic flyway liquibase goose dbmate prisma drizzle typeorm sequelize knex sqlalchemy
    elasticsearch opensearch solr meilisearch algolia
    sentry datadog rollbar bugsnag honeycomb
    redux zustand mobx recoil jotai
    tailwind bootstrap sass
    sphinx mkdocs docusaurus
    auth0 okta keycloak cognito
    sendgrid mailgun postmark ses
    axios httpx aiohttp
    dayjs luxon date-fns
    lerna nx turborepo
    nginx apache caddy traefik haproxy
    grpc graphql soap
    tabs spaces
    json yaml toml xml protobuf
    camelcase snake_case kebab-case pascalcase"""
JOBS = {tool: job for job, line in enumerate(_RIVALS.splitlines()) for tool in line.split()}

# Each line is one meaning. An underscore stands for a space, and the first word for all the others.
_SYNONYMS = """database db dbs
    production prod
    development dev
    dependency dep deps dependencies
    infrastructure infra
    config configuration configs
    docs documentation
    environment env
    repository repo
    directory dir folder
    authentication auth
    application app
    javascript js
    typescript ts
    kubernetes k8s
    postgres postgresql
    node node.js nodejs
    github-actions github_actions gha
    gitlab-ci gitlab_ci
    pr prs pull_request pull_requests merge_request
    e2e end-to-end
    commit check_in checked_in committed commits
    delete remove removed deleted
    format formatter formatting formatted
    lint linter linting linted
    bundle bundler bundled
    deploy deployment deployments
    retry retries retried attempts
    keep retain retained retention kept
    max maximum capped cap limit limited at_most up_to no_more_than
    min minimum at_least and_up or_newer and_newer or_later or_higher
    timeout time_out times_out expire expires expiry ttl good_for valid_for last lasts lifetime
    idle inactive inactivity
    disabled turned_off switched_off
    enabled turned_on switched_on"""
_MEANINGS = {word.replace("_", " "): line.split()[0] for line in _SYNONYMS.splitlines() for word in line.split()}
_CHOICES = "|".join(map(re.escape, sorted(_MEANINGS, key=len, reverse=True)))
_SYNONYM = re.compile(rf"(?i)(?<![\w./`-])(?:{_CHOICES})(?![\w/-]|\.\w)")

NUMBERS = {
    word: str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
} | {"once": "1", "twice": "2"}
# By the stem of a unit: what it measures, and its size.
UNITS = {
    stem(word): (measure, int(size))
    for measure, units in {
        "time": "ms=1 milliseconds=1 s=1000 sec=1000 seconds=1000 mins=60000 min=60000 minutes=60000 h=3600000 "
        "hours=3600000 d=86400000 days=86400000 weeks=604800000 months=2592000000 years=31536000000",
        "size": "bytes=1 kb=1024 kib=1024 mb=1048576 mib=1048576 gb=1073741824 gib=1073741824",
        "": "times=1 characters=1 chars=1 columns=1 percent=1",
    }.items()
    for word, size in (unit.split("=") for unit in units.split())
}
# Words that link a subject to its value, and differ freely between two ways of saying a thing.
FILLER = stems(
    """use uses used using run runs ran go goes going located found keep written write put moved move switched switch
    upgraded bumped changed set pinned chose chosen choose picked decided prefer managed handled built build now
    currently always still actually instead longer anymore here project repository version default via only just every
    remember note take takes require requires needs ok fine allowed enabled yes correct correction through served sits
    automatically enough size length listens listening supported supports available days lives"""
)


def in_plain_words(text: str) -> str:
    """The text with one word for each meaning, and no separators in its numbers."""
    text = re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", text)
    return _SYNONYM.sub(lambda match: _MEANINGS.get(match[0].lower(), match[0]), text)
