signals: 7
