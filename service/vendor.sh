#!/bin/sh
# The page's libraries ship inside the package, unchanged and with their licences.
# `vendor.sh cp` copies them from node_modules, and `vendor.sh cmp` checks that they are the locked versions.
set -eu
vendor=service/reprior_service/static/vendor
"$1" node_modules/preact/dist/preact.mjs "$vendor/preact.js"
"$1" node_modules/preact/hooks/dist/hooks.mjs "$vendor/preact-hooks.js"
"$1" node_modules/preact/LICENSE "$vendor/preact-LICENSE.txt"
"$1" node_modules/htm/dist/htm.module.js "$vendor/htm.js"
"$1" node_modules/htm/preact/index.module.js "$vendor/htm-preact.js"
"$1" node_modules/htm/LICENSE "$vendor/htm-LICENSE.txt"
