seeds:
  colour: red
