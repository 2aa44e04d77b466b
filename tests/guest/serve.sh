#!/bin/sh
# Runs each line from the second serial port, a script in base64, and answers with one line:
# its exit status, stdout and stderr, the last two in base64.
export PATH=/programs:/usr/bin:/usr/sbin
exec 3<>/dev/ttyS1
stty raw -echo <&3
echo ready >&3
while read -r request <&3; do
  sh -c "$(echo "$request" | base64 -d)" </dev/null >/run/out 2>/run/err 3<&-
  echo "$?,$(base64 -w 0 /run/out),$(base64 -w 0 /run/err)" >&3
done
