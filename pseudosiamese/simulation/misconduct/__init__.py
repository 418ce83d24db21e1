"""The five kinds of misconduct, as changes to submissions reserved from an honest log.

Each case shows only some of its kind's indicators. Offenders' accounts are derived from honest ones, so that
country, name and email provider do not predict the label.
"""
