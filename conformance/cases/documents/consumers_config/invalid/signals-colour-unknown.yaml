signals:
  colour: red
