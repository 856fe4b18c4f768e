emissions:
  colour: red
