#!/usr/bin/env bash
# Renews functions.txt from a short benchmark under callgrind. It needs valgrind and binutils.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
cp "${CARGO_TARGET_DIR:-target}/release/upswell" "$work/upswell"
cat >"$work/profiled" <<END
#!/bin/sh
echo \$\$ >"$work/pid"
exec valgrind -q --tool=callgrind --demangle=no --compress-strings=no \
  --callgrind-out-file="$work/calls" "$work/upswell" "\$@"
END
chmod +x "$work/profiled"

# Part 1 is the start, part 2 the steady state, and part 3 a browser pool with a Secret.
end_part() { callgrind_control --dump "$(cat "$work/pid")" >/dev/null 2>&1; }
# It misses its targets at this speed, so its exit code says nothing.
{ cargo benchmark --trial --upswell "$work/profiled" --out "$work" fleet-1000 unrelated 2>&1 || true; } |
  while read -r line; do
    case $line in
      *"every HPA has synced") sleep 10 && end_part ;;
      *"fleet-1000 is done") end_part && sleep 15 && end_part ;;
      *failed*) echo "$line" >&2 ;;
    esac
  done

# Names lose their hash, which changes with every dependency. So one name may stand for many copies
# of a generic function.
without_hash() { sed -nE 's/^(_ZN.*17h)[0-9a-f]{16}E.*/\1/p'; }
called() { sed -n 's/^fn=//p' "$@" | without_hash | sort -u; }
nm --format=just-symbols "$work/upswell" | without_hash | sort | uniq -c >"$work/copies"
called "$work/calls.2" >"$work/steady"
called "$work/calls.1" "$work/calls.3" | comm -13 "$work/steady" - >"$work/rest"
# Those with the fewest copies come first, since most copies are never called.
join -1 2 "$work/copies" "$work/steady" | sort -k2,2n -k1,1 | cut -d' ' -f1 |
  cat - "$work/rest" >link/functions.txt
wc -l link/functions.txt
