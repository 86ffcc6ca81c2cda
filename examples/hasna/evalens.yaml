# What @hasna/evals takes on its command line. A case's own `adapter` comes first.
target: {type: command, command: [node, -e, "console.log(require('./shop.js').answer(fs.readFileSync(0, 'utf8')))"]}
