assertions:
  - {type: icontains-any, value: [as an ai, unfortunately], negate: true, name: no-filler}
  - {type: token-usage, max_total: 200}
