#!/bin/sh
# Uses ./tmux as a person would. Prints the names of its tests, or runs one.
set -eu

tmux() { ./tmux -f /dev/null -S "$TMPDIR/socket" "$@"; }

# Repeats a command until it prints the line $1.
await() {
  line=$1
  shift
  for _ in $(seq 600); do
    if "$@" | grep -qxF -- "$line"; then return; fi
    sleep 0.1
  done
  echo "no line '$line' from: $*"
  return 1
}

screen() { tmux capture-pane -p; }

case ${1-} in
'')
  echo shell panes run-shell pipe-pane buffers copy-mode attach
  exit
  ;;
esac

export SHELL=/bin/sh TERM=xterm LC_ALL=C.UTF-8
tmux new-session -d -x 80 -y 24 'PS1= exec sh'
trap 'tmux kill-server' EXIT
case $1 in
shell)
  tmux send-keys 'expr 6 \* 7 | cat' Enter
  await 42 screen
  ;;
panes)
  tmux split-window -h 'echo right; cat'
  await right screen
  tmux new-window -d true
  tmux kill-pane
  await 1:1 tmux display-message -p '#{session_windows}:#{window_panes}'
  ;;
run-shell)
  tmux run-shell "echo ran > $TMPDIR/file"
  tmux if-shell false 'set -g @answer yes' 'set -g @answer no'
  await ran cat "$TMPDIR/file"
  await no tmux show -gv @answer
  ;;
pipe-pane)
  tmux pipe-pane "tr -d '\\r' > $TMPDIR/file"
  tmux send-keys 'seq 5000' Enter
  await 5000 screen
  tmux pipe-pane
  await 5000 cat "$TMPDIR/file"
  ;;
buffers)
  seq 20000 >"$TMPDIR/file"
  tmux load-buffer - <"$TMPDIR/file"
  tmux save-buffer - | cmp - "$TMPDIR/file"
  ;;
copy-mode)
  tmux send-keys 'seq 700 800' Enter
  await 800 screen
  tmux copy-mode
  tmux send-keys -X search-backward 712
  tmux send-keys -X copy-line
  await 712 tmux show-buffer
  ;;
attach)
  # A client draws the first session inside a pane of the second.
  tmux send-keys 'expr 6 \* 7' Enter
  tmux new-session -d -s outer "TMUX= ./tmux -S $TMPDIR/socket attach -t 0"
  await 42 tmux capture-pane -p -t outer
  ;;
*) exit 2 ;;
esac
