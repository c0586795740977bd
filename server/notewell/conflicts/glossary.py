"""What developers' English words mean, as far as comparing two notes needs it."""

from __future__ import annotations

import re

from notewell.notes.words import stems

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

NUMBERS = {
    word: str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
} | {"once": "1", "twice": "2"}
# Words that link a subject to its value, and differ freely between two ways of saying a thing.
FILLER = stems(
    """use uses used using run runs ran go goes going located found keep written write put moved move switched switch
    upgraded bumped changed set pinned chose chosen choose picked decided prefer managed handled built build now
    currently always still actually instead longer anymore here project repository version default via only just every
    remember note take takes require requires needs ok fine allowed enabled yes correct correction through served sits
    automatically enough size length listens listening supported supports available days lives"""
)


def with_plain_numbers(text: str) -> str:
    """The text without separators in its numbers."""
    return re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", text)
