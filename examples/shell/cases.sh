#!/bin/sh
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
status=0

while read -r name written want; do
  echo "run $name"
  [ "$written" = - ] || echo "$written" >"$folder/$name"
  got=$(sh await.sh "$folder/$name" 2)
  if [ "$got" = "$want" ]; then
    echo "ok $name"
  else
    echo "FAIL $name: wanted $want, got $got"
    status=1
  fi
done <<TABLE
clean-exit    0    succeeded
error-exit    1    failed
killed        137  failed
never-writes  -    gave-up
TABLE
exit "$status"
