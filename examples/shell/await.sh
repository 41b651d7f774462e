#!/bin/sh
# usage: await.sh FILE TRIES
# Waits for a job to write its exit status to FILE, and prints what became of the job.
tries=$2
until [ -s "$1" ]; do
  [ "$tries" -gt 0 ] || { echo gave-up; exit; }
  tries=$((tries - 1))
  sleep 0.05
done
[ "$(cat "$1")" = 0 ] || { echo failed; exit; }
echo succeeded
