# Debian rather than Alpine: DuckDB and LZ4 are native code.
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build

# Optional dependencies stay: the native code for this platform is among them.
FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
ENV NODE_ENV=production PIPEWATCH_DATA=/data PIPEWATCH_OPS_HOST=0.0.0.0 PIPEWATCH_OPS_PORT=7440
# Node 24's larger young heap would add about 70 MiB to an aggregator.
ENV NODE_OPTIONS=--max-semi-space-size=16
WORKDIR /app
COPY package.json LICENSE ./
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY schemas schemas
COPY topologies topologies
RUN chmod +x dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/pipewatch
RUN install -d -o node -g node /data
# The image's user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /data
# Ingest, the Hub, and health and metrics.
EXPOSE 7420 7421 7440
ENTRYPOINT ["pipewatch"]
CMD ["--help"]
