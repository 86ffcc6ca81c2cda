- type: starts-with
  value: Thanks
- type: length
  max: 200
- type: not-regex
  value: as an (AI|language model)
  ignore_case: true
