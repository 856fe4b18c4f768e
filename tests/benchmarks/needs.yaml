# Rules, each with a short prompt that plainly needs it. A model wrote them before any tuning.
# The threshold was set on the first list. The benchmark reports on the second.
tuning:
  Every database migration needs a down step: write a migration that adds an email column
  Create Postgres indexes concurrently: this query is slow, add an index
  Send an idempotency key with every payment request: retry failed payments
  Store money as integer cents, never as floats: add a discount to the money total
  Hash passwords with argon2id: let users change their password
  Pin GitHub Actions to a commit SHA: add a github action that runs the linter
  Docker images must run as a non-root user: build a smaller docker image for the api
  Verify the signature of each webhook before parsing it: handle the stripe webhook for refunds
  Paginate list endpoints with a cursor, not an offset: add an endpoint that lists orders
  Put new features behind a feature flag that is off by default: add a flag for the new checkout feature
  Store timestamps in UTC and convert only for display: show the order timestamp on the receipt
  Every user-facing string goes through the translation catalog: translate the settings page into German
  Give every image meaningful alt text: add a hero image to the landing page
  Cache entries must have a TTL: cache the product list in redis
  Cron jobs must take a lock so that two runs never overlap: add a nightly cron job to purge old carts
  Uploaded files are checked for size and MIME type on the server: let people upload an avatar
  Escape cells that start with = in CSV exports: export the customers as csv
  Send emails from a background job, never inside the request: send a welcome email after signup
  Add a changelog entry for each release: prepare the 2.3 release
  Do not add a dependency without checking its licence: add lodash as a dependency
  Kubernetes deployments must set memory limits and a readiness probe: deploy the worker to kubernetes
  Terraform state lives in the S3 backend and is never committed: set up terraform for staging
  Never reuse a field number in a protobuf message: remove the nickname field from the protobuf
  Session cookies are HttpOnly, Secure and SameSite=Lax: keep the login in a cookie
  Rate limit by API key and answer 429 with Retry-After: add rate limiting to the search api
  Kafka consumers commit offsets only after processing: write a kafka consumer for order events
  GraphQL resolvers must batch their loads through a DataLoader: add a graphql resolver for comments
  Soft-delete accounts and purge them after 30 days: let a user delete their account
  Never log access tokens or card numbers: add some logging around the token refresh
  Playwright tests select elements by role, not by CSS class: write a playwright test for signup
  Use the design tokens for colours, never hex values: change the button colour to blue
  Modals must trap focus and close on Escape: show a confirmation modal before leaving
  S3 buckets are private and served through signed URLs: store the invoices in an s3 bucket
  Prometheus metrics must not have user ids as labels: add a metric for failed logins
  Shell scripts start with set -euo pipefail: write a shell script to rotate the backups
  Websocket clients reconnect with exponential backoff: the websocket drops after a minute, fix it
  Read environment variables only in config.py: make the port configurable with an environment variable
  Forms validate on blur and show the error beside the field: build a contact form
  Backfills run in batches of 1000 rows with a pause between them: backfill the country for existing users
  Admin routes require the audit middleware: add an admin page to ban users
held_out:
  JWTs expire after 15 minutes and are refreshed silently: issue a jwt when someone logs in
  Foreign keys need an explicit ON DELETE behaviour: add a foreign key from orders to customers
  Outgoing HTTP calls always set a timeout: make an http call to the weather service
  Debounce search inputs by 300 ms: add a search box to the header
  Helm values for secrets come from the external secrets operator: add a helm chart for the billing service
  Celery tasks take ids as arguments, never model instances: move the thumbnail generation to a celery task
  CORS allows only the origins in the allowlist, never a wildcard: I get a cors error from the frontend
  Push notifications respect the user's quiet hours: send a push notification when the order ships
  PDF reports are rendered by the worker, not the web process: generate a monthly pdf report
  Phone numbers are stored in E.164 format: add a phone number to the profile
  Deprecate an API field for one version before removing it: remove the legacy_id field from the api
  Lambda functions keep their database connection outside the handler: write a lambda that resizes photos
  Sitemaps list only canonical URLs: generate a sitemap for the blog
  Dark mode follows prefers-color-scheme unless the user overrides it: add dark mode
  Sanitize rendered markdown with DOMPurify: render markdown in the comments
  OAuth flows must use PKCE and check the state parameter: add sign in with google via oauth
  Refunds need an entry in the ledger before the provider is called: support partial refunds
  Regular expressions on user input must not backtrack: write a regex to validate usernames
  Fixtures are built with factory_boy, not by hand: create a fixture for a paid subscription
  Goroutines take a context and stop when it is cancelled: run the fetches in parallel goroutines
  Elasticsearch mappings are changed by reindexing into a new alias: add a tags field to the elasticsearch mapping
  Charts use the colour-blind safe palette: add a chart of weekly signups to the dashboard
  Nginx config changes are checked with nginx -t before a reload: make nginx redirect www to the bare domain
  Analytics events are named object_action in snake case: track an analytics event when the cart is opened
  Long lists are virtualized above 200 rows: the contacts list is laggy with many rows
  CLI commands print results to stdout and messages to stderr: add a cli command to list the users
  Tax is calculated per line item and rounded half up: the tax on this invoice is off by a cent
  Keyboard shortcuts are registered in shortcuts.ts and listed in the help dialog: add a keyboard shortcut for saving
  Health checks must not query downstream services: add a health check endpoint
  Invitations expire after seven days and are single use: let owners invite teammates
  Every Storybook story needs an empty and an error state: add a story for the table component
  Transactions must not span a network call: wrap the transfer in a transaction
  Fonts are self-hosted and loaded with font-display swap: switch the site to the Inter font
  Every query is filtered by tenant_id: list the projects of a tenant
  Animations are disabled under prefers-reduced-motion: animate the sidebar when it opens
  TLS certificates are renewed by cert-manager, never by hand: the certificate on staging has expired
  SMS codes are six digits and limited to five attempts: add two-factor login by sms
  Jupyter notebooks are committed with their outputs cleared: commit my analysis notebook
  Android permissions are requested at the moment of use: ask for the camera permission on android
  Coupons cannot be combined, and the larger one wins: let customers apply a coupon at checkout
