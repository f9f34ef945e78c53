"""The model for rows after the training period, whose members are blended on forward splits."""
