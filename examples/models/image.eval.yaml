description: A question about a picture.
target: haiku

cases:
  - id: sticker-colour
    input:
      - role: user
        content:
          - {file: sticker.png}
          - What colour is this sticker?
    assert:
      - {type: contains, value: red, ignore_case: true}
