signals: null
