name: podless
description: Run a podless command, and show its verdict and the reason on the workflow's page
branding: { icon: shield, color: blue }
inputs:
  command:
    description: What follows the word podless. Quotes group words, and no shell sees it. Without it, podless is only put on the PATH.
    default: none
  args:
    description: The arguments of a template or a Verification, one NAME=VALUE on each line. Each becomes an --arg, whatever its value holds.
  working-directory:
    description: Where the command runs
    default: .
outputs:
  verdict:
    description: Successful, Failed, Inconclusive or Error. It is empty for a command that judges no run, such as lint.
  reason:
    description: Why, in one line
  run:
    description: The run's id
  exit-code:
    description: The command's exit code
  stdout-file:
    description: A file with what the command printed on standard output
runs:
  using: node24
  main: action/main.js
  post: action/post.js
